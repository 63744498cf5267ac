prompt:
  - {title: Who you are, body: You staff the help desk.}
  - title: Manner
    body: "On every call:"
    bullets: [Hear the caller out., Stick to facts., Be polite., Pass hard cases on., Recap.]
  - title: Topics
    body: "You cover:"
    bullets: [Products, Accounts, Faults, Bills, Outages]
languages: [{name: English, code: en-US, voice: inworld.Mark}]
record: {format: mp4, stereo: true}
hints: [SignalWire, SWML, API, webhook, SIP]
params:
  ai_model: gpt-4.1-nano
  end_of_speech_timeout: 500
  attention_timeout: 15000
  background_file_volume: -20
global_data:
  agent_type: customer_service
  service_level: standard
  features_enabled: [basic_conversation, help_desk]
  session_info: {environment: production, version: "1.0"}
