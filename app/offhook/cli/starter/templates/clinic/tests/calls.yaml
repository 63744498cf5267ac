# Each scenario plays the tool calls that the model would make. March 1, 2027 is a Monday.
now: 2027-03-01 10:00
scenarios:
  - name: Prices, insurers and parking need no tool call
    steps:
      - expect:
          prompt: [$95, Example Mutual, behind the building]

  - name: The clinic knows when it next opens
    now: 2027-03-01 12:30
    steps:
      - expect:
          prompt: [closed, 1 PM today]
      - call: get_business_hours
        args: {date: July 5}
        expect: {says: [Independence Day, closed]}

  - name: A patient books a cleaning, and gets a text
    steps:
      - call: find_times
        args: {service: cleaning, day: tomorrow, time: morning}
        expect: {says: 9 AM}
      - call: book_appointment
        args: &cleaning {service: cleaning, day: tomorrow, time: 9 AM, name: Ann Example}
        expect:
          events: [{appointment.booked: {staff: Hygienist}}]
          texts: ["Tuesday, March 2 at 9 AM"]

  - name: A request that SignalWire sends twice books once
    steps:
      - call: book_appointment
        args: *cleaning
        lose_reply: true
      - call: book_appointment
        args: *cleaning
        expect: {status: replayed, events: []}

  - name: A withheld number finds nobody's appointments
    steps:
      - call: book_appointment
        args: *cleaning
      - new_call: {caller: anonymous}
        expect: {prompt: {never_says: Ann Example}}
      - call: find_my_appointments
        expect: {says: withheld, never_says: March 2}

  - name: A patient in pain leaves an urgent message
    steps:
      - call: take_message
        args: {name: Ann Example, message: My crown has come off., urgent: true}
        expect:
          events: [{message.taken: {urgent: true}}]
          inbox: [{kind: message, says: crown}]

  - name: Billing takes calls only while the clinic is open
    steps:
      - call: transfer_call
        now: 2027-03-06 10:00
        args: {destination: billing}
        expect: {status: failed, says: 9 AM on Monday, actions: []}
      - call: transfer_call
        now: 2027-03-08 10:00
        args: {destination: billing}
        expect:
          actions: [{connect: {to: +12025550111}}]
