prompt: You sign up new customers.
contexts:
  default:
    steps:
      - name: onboard
        text: Open an account for the caller.
        functions: [escalate_to_human, lookup_existing_account]
        gather_info:
          prompt: Say that you have four questions.
          output_key: customer
          completion_action: next_step
          questions:
            - {key: email, question: "Which email shall we use?", confirm: true, functions: validate_email}
            - {key: zip, question: "Which ZIP code are you in?", functions: geocode_zip}
            - {key: age, question: "May I have your age?", type: integer, functions: check_age_eligibility}
            - {key: referral_source, question: "Who told you about us?"}
      - {name: confirm, text: Go over the answers., functions: none, end: true}
skills:
  custom_skills:
    tools:
      - {name: validate_email, description: Check an email., parameters: [email], response: It is fine.}
      - {name: geocode_zip, description: Place a ZIP code., parameters: [zip], response: It is known.}
      - name: check_age_eligibility
        description: Check an age.
        parameters: [{name: age, type: integer}]
        response: They may join.
      - {name: escalate_to_human, description: Ask for a person., response: Someone is coming.}
      - {name: lookup_existing_account, description: Find an account., parameters: [email], response: None.}
