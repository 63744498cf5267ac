# The receptionist of an invented hair salon. Put in your own details: saving reloads the agent.
# `offhook check` reports mistakes, and `offhook test` plays the calls in tests/.
name: Shear Joy
timezone: America/Chicago
greeting: Thanks for calling Shear Joy{% if caller.name %}, {{ caller.name }}{% endif %}. How can I help?
prompt: >-
  You are the receptionist at Shear Joy, a hair salon. Be warm and brief, and ask one thing at a
  time. Book only a time that the caller has agreed to. If you cannot help, take a message.

skills:
  datetime:

  business_hours:
    hours: {tue-fri: 9am-6pm, sat: 9am-4pm}
    holidays: {country: US, only: [New Year's Day, Thanksgiving Day, Christmas Day]}

  # The diary is in Offhook's own store, and staff work it in the console.
  appointments:
    business: Shear Joy
    services:
      haircut: {duration: 45m, price: $40}
      blow-dry: {duration: 30m, price: $30}
      color: {duration: 2h, price: from $90, staff: [Ana]}
    staff:
      Ana: {breaks: 12pm-1pm}
      Ben: {hours: {thu-sat: 9am-4pm}}
    confirm: true
    # remind: 24h    # Reminders need the SignalWire keys in .env.

  # Callers can hear anything in this folder.
  native_vector_search: {directory: documents}

  # A caller who gave their name is greeted by it next time. See `outcomes` below.
  callers:
    remember: {name: "{{ outcomes.first_name }}"}

  # Messages wait in the console's inbox.
  take_message:

  swml_transfer:
    patterns:
      - name: front desk
        description: A caller who wants a person
        destination: +12025550111
        hours: business_hours

# The model answers these after each call, so no caller waits for them.
outcomes:
  first_name: {description: The caller's own first name}
  booked: {type: yes_no, description: Whether an appointment was made}
