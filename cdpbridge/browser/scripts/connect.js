// Hands the daemon's binding to the page's script, which an earlier attachment may have left there.
{
  /** @type {any} */
  const scope = globalThis;
  scope.__chaperonePage.connect(scope.__chaperoneReport);
  delete scope.__chaperoneReport;
}
