# An invented dental clinic books through its own REST API. docs/tutorial-dental.md lays this file
# over the clinic starter, which has the hours, the documents and the transfers.
name: Maple Dental
timezone: America/Chicago
prompt: >-
  You are the receptionist at Maple Dental. Be warm and brief, and give no medical advice. If a
  caller has trouble breathing or bleeding that will not stop, tell them to call 911. Book only a
  slot that the caller has agreed to, then offer to text the confirmation.

skills:
  # The API takes the place of the starter's diary.
  appointments: false

  info_gatherer:
    purpose: We need these before we can book.
    fields:
      - {name: full_name, description: The patient's full name, required: true}
      - name: reason
        type: choice
        choices: [cleaning, checkup, toothache]
        description: What the visit is for
        required: true
      - {name: email, type: email, description: An email address for reminders}

  clinic:
    use: custom_skills
    fillers: [One moment.]
    tools:
      - name: find_slots
        description: List the free appointment slots on one day.
        parameters:
          - {name: day, type: date, minimum: today, description: The day, required: true}
        request:
          url: ${CLINIC_API:-http://127.0.0.1:8100}/slots
          headers: &login
            Authorization: Bearer ${CLINIC_KEY:-demo-key}
          query: {day: "{{ args.day }}"}
        response: >-
          {% for slot in result.slots %}{{ slot.when }} (slot {{ slot.id }}).
          {% else %}Nothing is free that day. Offer another.{% endfor %}

      - name: find_my_appointments
        description: Look up the appointments that were booked from the caller's number.
        request:
          url: ${CLINIC_API:-http://127.0.0.1:8100}/bookings
          headers: *login
          query: {phone: "{{ call.caller }}"}
        response: >-
          {% for booking in result.bookings %}{{ booking.when }}, reference {{ booking.id }}.
          {% else %}There are no appointments for this number.{% endfor %}

      - name: book_appointment
        description: Book a slot that the caller has agreed to.
        parameters:
          - {name: slot, description: A slot id from find_slots, required: true}
        requires: [gathered_info]
        request:
          method: POST
          url: ${CLINIC_API:-http://127.0.0.1:8100}/bookings
          headers: *login
          json:
            slot: "{{ args.slot }}"
            name: "{{ state.gathered_info.full_name }}"
            reason: "{{ state.gathered_info.reason }}"
            email: "{{ state.gathered_info.email | default(none) }}"
            phone: "{{ call.caller }}"
        response: Booked for {{ result.when }}, reference {{ result.id }}.
        errors:
          404: There is no such slot. Use find_slots.
          409: That slot was just taken. Offer another.
        save:
          booking: {id: "{{ result.id }}", when: "{{ result.when }}"}

  send_sms:
    messages:
      - name: confirmation
        description: After booking, the time and the reference.
        body: "Maple Dental: see you on {{ state.booking.when }}. Reference {{ state.booking.id }}."
      - name: directions
        description: Our address and a map.
        body: "Maple Dental is at 12 Example Street. Map: https://example.com/map"

deliver:
  - webhook:
      url: ${CLINIC_API:-http://127.0.0.1:8100}/summaries
      secret: ${CLINIC_WEBHOOK_SECRET:-demo-secret}
