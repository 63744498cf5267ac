# The receptionist of an invented dental clinic. Put in your own details: saving reloads the agent.
# `offhook check` reports mistakes, and `offhook test` plays the calls in tests/.
name: Maple Dental
timezone: America/Chicago
greeting: Thanks for calling Maple Dental. How can I help?
prompt:
  - title: Role
    body: You are the receptionist at Maple Dental. Be warm and brief, and ask one thing at a time.
  - title: Rules
    bullets:
      - Give no medical advice. Take a message for the dentist instead.
      - If a caller has trouble breathing or bleeding that will not stop, tell them to call 911.
      - Book only a time that the caller has agreed to.
post_prompt: Summarize the call for the front desk. Say who called, why, and what was booked.

skills:
  datetime:

  business_hours:
    hours:
      mon-fri: 9am-noon, 1pm-5pm
    holidays: {country: US, except: [Columbus Day, Veterans Day]}

  # The diary is in Offhook's own store, and staff work it in the console.
  # A caller hears the appointments made from their number, and caller ID can be forged.
  appointments:
    business: Maple Dental
    services:
      cleaning: {duration: 45m, staff: [Hygienist]}
      checkup: {duration: 30m, staff: [Dr. Example]}
      toothache visit: {duration: 30m, staff: [Dr. Example]}
    staff:
      Dr. Example:
      Hygienist:
    buffer: 15m
    confirm: true
    # remind: 24h    # Reminders need the SignalWire keys in .env.

  # Callers can hear anything in this folder.
  native_vector_search: {directory: documents}

  # Messages wait in the console's inbox.
  take_message: {urgent_if: someone is in pain}

  swml_transfer:
    patterns:
      - name: billing
        destination: +12025550111
        description: Invoices, payments and insurance claims
        hours: business_hours
