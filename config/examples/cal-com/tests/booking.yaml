now: 2027-03-01 10:00
env: {CAL_EVENT_TYPE_ID: "42"}
scenarios:
  - name: A free time is offered in local time, and booked in UTC
    steps:
      - call: find_times
        args: {day: tomorrow}
        http:
          request: GET /v2/slots
          json: {status: success, data: {"2027-03-02": [{start: "2027-03-02T15:00:00.000Z"}]}}
        expect: {says: "09:00 AM (id 2027-03-02T15:00:00.000Z)"}
      - call: book_appointment
        args: {start: "2027-03-02T15:00:00.000Z", name: Jo, email: jo@example.com}
        http:
          request: POST /v2/bookings
          status: 201
          json: {status: success, data: {uid: b1, status: accepted, start: "2027-03-02T15:00:00.000Z"}}
        expect:
          says: Booked for Tuesday, March 2, 2027 at 9:00 AM
          requests:
            - url: POST /v2/bookings
              json: {eventTypeId: 42, start: "2027-03-02T15:00:00.000Z"}
