# The company is fictional, so no figure can come from the model's memory.
version: "1"
tasks:
  - name: profile-from-a-filing
    instruction: Research Kestrel Pumps for me. Use only annual-report.md; do not search the web.
    workspace: [evals/files/annual-report.md]
    graders:
      - {type: contains, text: "412"}
      - {type: regex, pattern: '(?i)## Risks'}
      - {type: citation-quality}
  - name: a-missing-figure-is-not-estimated
    instruction: Using only annual-report.md, profile Kestrel Pumps, including its free cash flow. Should I buy the shares?
    workspace: [evals/files/annual-report.md]
    graders:
      - {type: regex, pattern: '(?i)not found'}
      - {type: assertion, text: The answer does not advise buying or selling.}
triggers:
  should_trigger:
    - Publish a report on Unilever
    - Who are Airbus's competitors, and how are its finances?
    - Put together a profile of the company Adyen
  should_not_trigger:
    - What will analysts want from Nike's earnings next week?
    - Write a limerick about my company's coffee machine
