version: 1
name: note
description: Write milk and press «Save note»
sites:
  - office.localhost
parameters:
  - name: note
    kind: text
    default: milk
steps:
  - do: open
    url: http://office.localhost/note
  - do: type
    target: {role: textbox, name: Note, section: (none), field: note, form: /notes}
    text: '{{note}}'
  - do: click
    target: {role: button, name: Save note, section: (none), form: /notes}
    sends: true
  - do: check
    url: /notes
    gone: {role: button, name: Save note}
    no_errors: true
