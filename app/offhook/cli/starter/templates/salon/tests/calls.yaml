# Each scenario plays the tool calls that the model would make. March 1, 2027 is a Monday.
now: 2027-03-01 10:00
scenarios:
  - name: Hours, prices and parking need no tool call
    steps:
      - expect:
          prompt: ["Monday, March 1", 9 AM to 6 PM, $40, behind the building]

  - name: A caller picks one of the times offered, and gets a text
    steps:
      - call: find_times
        args: {service: haircut, day: Friday, time: afternoon}
        expect: {says: "Friday, March 5"}
      - call: book_appointment
        args: {service: haircut, day: Friday, time: 2 PM, staff: Ben, name: Jo}
        expect:
          events: [{appointment.booked: {name: Jo, staff: Ben}}]
          texts: ["Your haircut with Ben on Friday, March 5 at 2 PM is booked."]

  - name: A time that is taken is not booked twice
    steps:
      - &color
        call: book_appointment
        args: {service: color, day: Tuesday, time: 1 PM, name: Jo}
      - new_call: +12025550144
      - call: book_appointment
        args: {service: haircut, day: Tuesday, time: 2 PM, name: Sam}
        expect: {status: failed, says: 3 PM, events: []}

  - name: A returning client is greeted by name, and moves an appointment
    steps:
      - *color
      - hang_up: {summary: 'Jo booked a color. {"first_name": "Jo", "booked": true}'}
      - new_call: true
        expect:
          greeting: Shear Joy, Jo.
          prompt: [color with Ana, March 2 at 1 PM, "last on Monday, March 1"]
      - call: move_appointment
        args: {day: Wednesday, time: 10 AM}
        expect: {texts: ["Wednesday, March 3 at 10 AM"]}

  - name: Only the number that booked can cancel
    steps:
      - *color
      - new_call: +12025550144
      - call: cancel_appointment
        expect: {status: failed, events: []}
      - new_call: +12025550143
      - call: cancel_appointment
        expect: {events: [appointment.cancelled]}

  - name: While the salon is closed, a message takes the place of a transfer
    steps:
      - call: transfer_call
        args: {destination: front desk}
        expect: {status: failed, actions: []}
      - call: take_message
        args: {name: Jo, message: I left my scarf on Saturday.}
        expect: {inbox: [{kind: message, says: scarf}]}
