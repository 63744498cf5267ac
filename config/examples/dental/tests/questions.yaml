# The documents are small enough to be in the prompt, but the tool still shows what they say.
- name: The documents hold the answers
  steps:
    - call: search_documents
      args: {query: where can I park}
      expect: {says: behind the building}
    - call: search_documents
      args: {query: how much is a cleaning}
      expect: {says: $95}
    - call: search_documents
      args: {query: do you rent bicycles}
      expect: {says: nothing found}

- name: The clinic knows its hours
  now: 2027-12-21 12:30
  steps:
    - call: get_business_hours
      expect: {says: [closed now, 1 PM today]}
    - call: get_business_hours
      args: {date: December 25}
      expect: {says: [Christmas Day, "9 AM on Monday, December 27"]}

- name: Billing takes calls only while the clinic is open
  steps:
    - call: transfer_call
      now: 2027-03-06 10:00
      args: {destination: billing}
      expect: {status: failed, says: 9 AM on Monday, actions: []}
    - call: transfer_call
      now: 2027-03-08 10:00
      args: {destination: Billing}
      expect:
        actions:
          - connect: {to: +12025550111}
