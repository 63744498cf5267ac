# Each scenario plays the tool calls that the model would make. March 1, 2027 is a Monday.
now: 2027-03-01 10:00
scenarios:
  - name: The prompt has the rents and the rules, and nothing about any tenant
    steps:
      - expect:
          prompt: {says: ["$1,600", under 40 pounds], never_says: [Bo Sample, "0937", $75.50]}

  - name: A tenant hears the balance after giving the PIN
    steps:
      - call: look_up
        args: {value: 1 b, code: "0937"}
        expect: {says: "$1,250.00", never_says: Bo Sample}

  - name: One tenant's PIN does not open another's row
    steps:
      - call: look_up
        args: {value: 2A, code: "0937"}
        expect: {status: failed, never_says: $75.50}

  - name: Five wrong PINs lock a unit for an hour, even on a new call
    steps:
      - {call: look_up, args: {value: 2A, code: "1111"}, expect: {status: failed}}
      - {call: look_up, args: {value: 2A, code: "2222"}, expect: {status: failed}}
      - {call: look_up, args: {value: 2A, code: "3333"}, expect: {status: failed}}
      - {call: look_up, args: {value: 2A, code: "4444"}, expect: {status: failed}}
      - {call: look_up, args: {value: 2A, code: "5555"}, expect: {status: failed}}
      - new_call: true
      - {call: look_up, args: {value: 2A, code: "7754"}, expect: {status: failed}}
      - wait: 61m
        new_call: true
      - {call: look_up, args: {value: 2A, code: "7754"}, expect: {says: $75.50}}

  - name: A caller books a viewing
    steps:
      - call: book_appointment
        args: {day: Wednesday, time: 3 PM, name: Jo}
        expect: {texts: ["viewing on Wednesday, March 3 at 3 PM"]}

  - name: A repair waits in the inbox
    steps:
      - call: take_message
        args: {name: Ann Example, message: The dishwasher in 1A does not drain.}
        expect:
          events: [{message.taken: {callback: +12025550143}}]
          inbox: [{kind: message, says: dishwasher}]

  - name: An emergency at night reaches maintenance
    now: 2027-03-01 23:00
    steps:
      - call: transfer_call
        args: {destination: maintenance, summary: Unit 2A has no heat.}
        expect:
          heard: {+12025550112: [Sample Court emergency. Unit 2A has no heat., Press 1]}
