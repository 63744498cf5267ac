# This agent books one Cal.com event type through Cal.com's API v2. docs/appointments.md explains it.
# Set CAL_API_KEY and CAL_EVENT_TYPE_ID, and change the timezone here and in book_appointment.
timezone: America/Chicago
greeting: Hello. Would you like to book an appointment?
prompt: >-
  You book appointments. Offer at most three of the free times, and never read out an id.
  Before you book, ask for the caller's name and email address, and read the address back.

skills:
  cal_com:
    use: custom_skills
    tools:
      - name: find_times
        description: List the free times on one day.
        parameters:
          - {name: day, type: date, minimum: today, description: The day, required: true}
        request:
          url: ${CAL_API:-https://api.cal.com/v2}/slots
          # Each of Cal.com's endpoints has a version of its own.
          headers: {Authorization: "Bearer ${CAL_API_KEY}", cal-api-version: "2024-09-04"}
          # A booking needs its start in UTC, so this asks in UTC, where a local day spans two dates.
          query:
            eventTypeId: ${CAL_EVENT_TYPE_ID}
            start: "{{ args.day | date_add(days=-1) | date('%Y-%m-%d') }}"
            end: "{{ args.day | date_add(days=1) | date('%Y-%m-%d') }}"
        response: >-
          Free on {{ args.day | date }}:
          {%- for slots in result.data.values() %}
          {%- for slot in slots if slot.start | date('%Y-%m-%d') == args.day %}
          {{ slot.start | date('%I:%M %p') }} (id {{ slot.start }}).
          {%- endfor %}{% endfor %}
          No other time is free that day.

      - name: book_appointment
        description: Book a time that the caller has agreed to.
        parameters:
          - &start
            name: start
            description: The id of a time from find_times
            pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)$'
            required: true
          - {name: name, description: The caller's name, required: true}
          - {name: email, type: email, description: The caller's email address, required: true}
        identity: [start]
        request:
          method: POST
          url: ${CAL_API:-https://api.cal.com/v2}/bookings
          headers: &bookings
            Authorization: Bearer ${CAL_API_KEY}
            cal-api-version: "2024-08-13"
          json:
            eventTypeId: "{{ '${CAL_EVENT_TYPE_ID}' | int }}"
            start: "{{ args.start }}"
            attendee: {name: "{{ args.name }}", email: "{{ args.email }}", timeZone: America/Chicago}
            metadata: {phone: "{{ call.caller }}"}
        # If the host must accept each booking, it is only asked for.
        response: &outcome >-
          {{ 'Booked' if result.data.status == 'accepted' else 'Asked for, but not yet confirmed,' }}
          for {{ result.data.start | date }}. Cal.com sends an email.
        errors:
          400: Cal.com refused, most likely because the time was just taken. Offer another.
        save: &remember {booking: "{{ result.data.uid }}"}

      - name: move_appointment
        description: Move the appointment that was booked in this call.
        parameters: [*start]
        requires: [booking]
        identity: [start]
        request:
          method: POST
          url: ${CAL_API:-https://api.cal.com/v2}/bookings/{{ state.booking }}/reschedule
          headers: *bookings
          json: {start: "{{ args.start }}"}
        response: *outcome
        errors:
          400: Cal.com refused, so the appointment stays as it was. Offer another time.
        # A booking that is moved gets a new uid.
        save: *remember

      - name: cancel_appointment
        description: Cancel the appointment that was booked in this call.
        requires: [booking]
        request:
          method: POST
          url: ${CAL_API:-https://api.cal.com/v2}/bookings/{{ state.booking }}/cancel
          headers: *bookings
          json: {cancellationReason: The caller cancelled by phone.}
        response: Cancelled.
