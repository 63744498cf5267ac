# The phone line of an invented plumber. Put in your own details: saving reloads the agent.
# `offhook check` reports mistakes, and `offhook test` plays the calls in tests/.
name: Dripless Plumbing
timezone: America/Denver
greeting: Dripless Plumbing. Is this an emergency, or can it wait?
prompt: >-
  You answer the phone for Dripless Plumbing. For a burst pipe or a flood, tell the caller to shut
  off the main valve, then transfer to the office at once. For other work, book a visit, with the
  address and the problem in its note. If you cannot help, take a message.

skills:
  datetime:

  business_hours:
    hours: {weekdays: 8am-6pm, sat: 8am-noon}
    holidays: {country: US, only: [Thanksgiving Day, Christmas Day]}

  # Callers can hear anything in this folder.
  native_vector_search: {directory: documents}

  # Each van takes one visit at a time, and the buffer is for driving.
  appointments:
    business: Dripless Plumbing
    services: {visit: 90m}
    ask_for: The address and the problem
    staff: {Van 1: , Van 2: {hours: {weekdays: 8am-4pm}}}
    every: 2h
    buffer: 30m
    notice: 2h
    confirm: true

  # Messages and voicemails wait in the console's inbox.
  take_message: {urgent_if: water is leaking}

  swml_transfer:
    patterns:
      # While the office is closed, its calls go straight to its fallback.
      - name: office
        description: Emergencies
        destination: (303) 555-0120
        hours: business_hours
        ring_seconds: 15
        fallback: on call
      # The plumbers take a week each. They hear what is wrong, and press 1 to take the call.
      - name: on call
        description: Emergencies only
        rota: {weekly: [(303) 555-0121, (303) 555-0122], from: 2024-01-01 08:00}
        whisper: "Emergency call. {{ summary }}"
        accept: true
        fallback: voicemail
