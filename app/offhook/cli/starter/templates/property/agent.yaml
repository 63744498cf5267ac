# The phone line of an invented apartment building. Put in your own details: saving reloads the agent.
# `offhook check` reports mistakes, and `offhook test` plays the calls in tests/.
name: Sample Court Apartments
timezone: America/New_York
greeting: Sample Court Apartments. How can I help?
prompt: >-
  You answer the phone for Sample Court Apartments. Be polite and brief. For a fire or a smell of
  gas, tell the caller to leave and call 911. Transfer a flood, a lockout or a loss of heat to
  maintenance. Take any other repair as a message, with the unit's number.

skills:
  datetime:

  business_hours:
    hours: {mon-fri: 9am-5pm}
    holidays: US

  # A tenant hears only these columns, and only after giving the unit's PIN.
  # Replace the sample rows, and keep the real file out of git and out of documents/.
  tenants:
    use: lookup
    file: tenants.csv
    by: Unit
    say: [Balance, Due date, Lease ends]
    verify: {column: PIN}

  appointments:
    business: Sample Court Apartments
    services: {viewing: 30m}
    notice: 2h
    confirm: true

  # Callers can hear anything in this folder.
  native_vector_search: {directory: documents}

  # Messages wait in the console's inbox.
  take_message: {urgent_if: something is leaking or unsafe}

  swml_transfer:
    patterns:
      - name: office
        description: Leases and payments
        destination: +12025550111
        hours: business_hours
      # Whoever answers hears what is wrong, and presses 1 to take the call.
      - name: maintenance
        description: Emergencies, at any hour
        destination: +12025550112
        whisper: "Sample Court emergency. {{ summary }}"
        accept: true
        fallback: voicemail
