version: 1
name: entries
sites: [office.localhost]
parameters: [{name: title}]
steps:
  - {do: open, url: "http://office.localhost/entry"}
  - {do: type, target: {role: textbox, name: Title}, text: "{{title}}"}
  - {do: click, target: {role: button, name: Save}, sends: true}
