# Saving this file reloads the agent. `offhook check` reports mistakes.
name: Offhook demo
timezone: America/New_York
greeting: Hello! I can tell you the time, do sums, or tell a joke.
prompt: >
  You answer the phone. Be friendly, use short sentences, and ask one question at a time.

# Every built-in skill. Switch one on with `enabled: true`, and put its key in config/.env.
# `offhook skills NAME` lists a skill's options.
skills:
  datetime: {enabled: true}
  math: {enabled: true}
  joke: {enabled: true}

  # The front desk. Put your own details in place of these.
  business_hours:
    enabled: false
    hours: {mon-fri: 9:00-17:00, sat: 9:00-12:00}
  appointments:
    enabled: false
    services: {haircut: {duration: 45m, price: $40}}
  orders:
    enabled: false
    menu: {Margherita: {sizes: {small: 9.00, large: 14.50}}, Cola: 2.50}
  lookup: {enabled: false, file: tenants.csv, by: Unit, say: [Balance]}
  take_message: {enabled: false}
  callers: {enabled: false}
  native_vector_search:
    enabled: false
    documents: # or a folder of files: `directory: documents`
      - text: Parking is free behind the building.
  info_gatherer:
    enabled: false
    fields:
      - {name: full_name, description: The caller's full name, required: true}
      - {name: email, type: email, description: Their email address}
  swml_transfer:
    enabled: false
    patterns:
      - {name: billing, destination: +12025550199, description: Invoices and payments}
  send_sms:
    enabled: false
    messages: {website: "Our website is https://example.com"}
  play_background_file:
    enabled: false
    default_file_url: https://example.com/hold.mp3
  custom_skills:
    enabled: false
    tools:
      - name: get_special
        description: Tell the caller today's special offer.
        response: Today everything is ten percent off.

  # Outside services, each with the variables that it needs.
  wikipedia_search: {enabled: false} # none
  weather_api: {enabled: false, units: imperial} # WEATHER_API_KEY
  web_search: {enabled: false} # BRAVE_API_KEY, or SEARXNG_URL
  google_maps: {enabled: false} # GOOGLE_MAPS_API_KEY
  api_ninjas_trivia: {enabled: false} # API_NINJAS_KEY
  spider: {enabled: false} # SPIDER_API_KEY
  # SIGNALWIRE_SPACE, SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN. Use one of the two.
  datasphere: {enabled: false}
  datasphere_serverless: {enabled: false}
  mcp_gateway:
    enabled: false
    servers: {} # crm: {url: "https://crm.example.com/mcp", tools: [find_customer]}

  # A second model.
  claude_skills: {enabled: false} # ANTHROPIC_API_KEY
  delegate: {enabled: false, tools: [calculate]} # GEMINI_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY

  # Tables and charts, for agents that answer in writing.
  csv_parse: {enabled: false}
  statistics: {enabled: false}
  markdown_table: {enabled: false}
  generate_chart: {enabled: false}
