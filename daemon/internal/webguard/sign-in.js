// Keeps the key that every command needs. Unlike a cookie, localStorage belongs to one port.

const { key = "", path = "/" } = document.body.dataset;
localStorage.setItem("chaperone-key", key);
location.replace(path);
