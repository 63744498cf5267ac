# Each scenario plays the tool calls that the model would make. March 2, 2027 is a Tuesday.
now: 2027-03-02 18:00
scenarios:
  - name: The menu, the hours and the wait need no tool call
    steps:
      - expect:
          prompt: [Margherita, "14.50", 11 AM to 10 PM, ready in 20 minutes]

  - name: A whole order takes two tool calls
    steps:
      - &pizza
        call: set_order
        args:
          items:
            - {item: Margherita, size: large, extras: [olives]}
            - {item: Cola, quantity: 2}
        expect: {says: $22.46}
      - &place
        call: place_order
        args: {name: Jo}
        expect:
          events: [{order.placed: {name: Jo, total: "22.46"}}]
          texts: ["101"]
          inbox: [order]

  - name: A change keeps the order's number
    steps:
      - *pizza
      - *place
      - call: set_order
        args: {items: [{item: garlic bread}]}
      - call: place_order
        args: {name: Jo}
        expect:
          says: "101"
          events: [{order.changed: {total: "5.95"}}]
          inbox: [{kind: order, says: Garlic knots}]

  - name: A delivery stays inside the area
    steps:
      - call: set_order
        args: {items: [{item: Pepperoni, size: large}], delivery: true}
        expect: {says: $20.86}
      - call: place_order
        args: {name: Jo, address: 8 Example Road, zip: "60601"}
        expect: {status: failed, inbox: []}
      - call: place_order
        args: {name: Jo, address: 8 Example Road, zip: "60614"}
        expect: {events: [{order.placed: {fee: "3.00"}}]}

  - name: A missing size is asked for, and a sold-out dish is refused
    steps:
      - call: set_order
        args: {items: [{item: Pepperoni}]}
        expect: {status: failed, says: [small, large]}
      - call: set_order
        args: {items: [{item: Tiramisu}]}
        expect: {status: failed, says: sold out}

  - name: No order is taken on a Monday
    now: 2027-03-01 18:00
    steps:
      - call: set_order
        args: {items: [{item: Cola}]}
        expect: {status: failed, says: 11 AM}

  - name: A returning customer is greeted by name
    steps:
      - *pizza
      - *place
      - new_call: true
        expect: {greeting: "Hello again, Jo."}
      - new_call: +12025550144
        expect: {greeting: {never_says: Jo}}

  - name: A blocked number is turned away
    caller: +12025550166
    steps:
      - expect: {ended: turned_away}
