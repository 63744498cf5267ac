# Each scenario plays the tool calls that the model would make. March 1, 2027 is a Monday.
now: 2027-03-01 23:00
scenarios:
  - name: Prices and the main valve need no tool call
    steps:
      - expect:
          prompt: [Clear a drain, $180, Turn it clockwise]

  - name: By day, the office rings before the plumber on call
    now: 2027-03-01 09:00
    steps:
      - call: transfer_call
        args: &flood {destination: office, summary: A pipe has burst at 8 Example Road.}
        expect:
          actions:
            - connect: {to: +13035550120, timeout: 15}
            - connect: {to: +13035550122}

  - name: At night, the plumber on call hears what is wrong and takes the call
    steps:
      - call: transfer_call
        args: *flood
        expect:
          says: office is closed
          heard: {+13035550122: [Emergency call. A pipe has burst at 8 Example Road., Press 1]}

  - name: A week later, the other plumber is on call
    now: 2027-03-08 23:00
    steps:
      - call: transfer_call
        args: *flood
        expect:
          actions: [{connect: {to: +13035550121}}]

  - name: If nobody presses 1, the caller leaves a voicemail
    steps:
      - call: transfer_call
        args: *flood
        far_ends: {presses: ""}
        expect: {heard: {caller: leave a message}, ended: hangup}

  - name: Two vans take two visits at once, and no third
    steps:
      - call: book_appointment
        args: {day: Wednesday, time: 10 AM, name: Bo Sample, note: "8 Example Road, slow drain"}
        expect:
          events: [{appointment.booked: {note: "8 Example Road, slow drain"}}]
          texts: ["Wednesday, March 3 at 10 AM"]
      - new_call: +13035550144
      - call: book_appointment
        args: {day: Wednesday, time: 10 AM, name: Ann Example, note: "2 Example Road, leak"}
      - new_call: +13035550145
      - call: book_appointment
        args: {day: Wednesday, time: 10 AM, name: Cy Specimen, note: "2 Example Road, leak"}
        expect: {status: failed, says: 8 AM, events: []}

  - name: A request for a quote waits in the inbox
    steps:
      - call: take_message
        args: {name: Bo Sample, message: Please quote for a new water heater.}
        expect: {inbox: [{kind: message, says: water heater}]}
