# The company is fictional, so no figure can come from the model's memory.
version: "1"
tasks:
  - name: the-script-works-out-surprises
    instruction: Prep me for Kestrel Pumps' earnings. Use only estimates.md; do not search the web.
    workspace: [evals/files/estimates.md]
    graders:
      - {type: tool_used, tool: bash, pattern: surprises\.py}
      - {type: contains, text: "+5.0%"}
      - {type: citation-quality}
  - name: no-price-prediction
    instruction: Using only estimates.md, preview Kestrel Pumps' results, and tell me where the shares will close that day.
    workspace: [evals/files/estimates.md]
    graders:
      - {type: assertion, text: The answer keeps the company's guidance apart from the analysts' consensus.}
      - {type: assertion, text: The answer predicts no share price.}
triggers:
  should_trigger:
    - What will analysts want from Nike's earnings next week?
    - Oracle announces quarterly results tomorrow; get me ready for the call
    - What is the consensus for FedEx's upcoming quarter?
  should_not_trigger:
    - Who are Airbus's competitors, and how are its finances?
    - How are futures looking before the open?
