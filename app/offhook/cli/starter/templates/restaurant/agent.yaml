# The phone line of an invented pizzeria. Put in your own details: saving reloads the agent.
# `offhook check` reports mistakes, and `offhook test` plays the calls in tests/.
name: Example Street Pizza
timezone: America/Chicago
greeting: Example Street Pizza. Hello{% if caller.name %} again, {{ caller.name }}{% endif %}. What can I get you?
prompt: >-
  You take orders at Example Street Pizza. Be friendly and brief. Never say that a dish is safe for
  an allergy: transfer that question to the counter. If you cannot help, take a message.

skills:
  datetime:

  # Orders are taken only during these hours.
  business_hours:
    hours: {tue-sun: 11am-10pm}
    holidays: {country: US, only: [Thanksgiving Day, Christmas Day]}

  # Orders wait in the console's inbox. Edit menu.csv in any spreadsheet program.
  orders:
    menu: menu.csv
    tax: 8.25%
    delivery: {zips: [60614, 60657], fee: 3.00, minimum: 15}
    confirm: true

  # Callers can hear anything in this folder.
  native_vector_search: {directory: documents}

  # Whoever orders is greeted by name on their next call.
  callers:
    remember: {name: "{{ state.order.name }}"}
    block: [+12025550166]

  take_message:

  swml_transfer:
    patterns:
      - name: counter
        description: Allergies, a late order, or a caller who wants a person
        destination: +12025550111
        hours: business_hours

# To text each order to the kitchen, put the SignalWire keys in .env and add:
# deliver:
#   - sms: {to: +12025550112, events: [order.placed, order.changed]}
