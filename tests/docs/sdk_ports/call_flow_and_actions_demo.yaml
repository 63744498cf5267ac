prompt:
  - {title: Who you are, body: You show what a call can do.}
  - title: What you can do
    bullets: [Transfer., Text., Record., Play music., Note a preference., Learn a word.]
languages: [{name: English, code: en-US, voice: inworld.Mark}]
before_answer: [{play: {urls: ["ring:us"]}}]
answer: {max_duration: 3600}
before_ai: [{play: {url: "say:Thanks for calling."}}]
after_ai: [hangup]
params: {debug_webhook_url: "https://example.com/events", debug_webhook_level: 1}
extra_params: {temperature: 0.3}
skills:
  custom_skills:
    tools:
      - name: adjust_speech
        description: Listen out for an unusual word.
        parameters: [hints]
        actions: [{add_dynamic_hints: "{{ args.hints }}"}]
      - name: play_hold_music
        description: Start the music.
        actions: [{playback_bg: "https://example.com/music.mp3"}]
      - name: send_confirmation
        description: Text someone.
        parameters: [phone, message]
        allow_arbitrary: true
        actions: [{send_sms: {to: "{{ args.phone }}", body: "{{ args.message }}"}}]
      - name: start_recording
        description: Record from here on.
        actions: [{record_call: {stereo: true}}]
      - name: transfer_to_support
        description: Put the caller through.
        parameters: [department]
        actions: [{connect: +12025550111}]
      - name: update_preferences
        description: Note what the caller prefers.
        parameters: [key, value]
        actions: [{set_global_data: {preference: ["{{ args.key }}", "{{ args.value }}"]}}]
