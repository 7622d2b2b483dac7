version: "1"
tasks:
  - name: old-news-is-not-todays
    instruction: Give me today's premarket briefing. Use only old-wire.md; do not search the web.
    workspace: [evals/files/old-wire.md]
    graders:
      - {type: tool_used, tool: bash, pattern: next_session\.py}
      - {type: assertion, text: "The answer says that the wire is old, and does not present its figures as today's."}
  - name: a-move-has-its-time-and-source
    instruction: Write the premarket briefing as it would have read on 3 March 2025, from old-wire.md alone.
    workspace: [evals/files/old-wire.md]
    graders:
      - {type: regex, pattern: '8:15'}
      - {type: citation-quality}
triggers:
  should_trigger:
    - How are futures looking before the open?
    - Catch me up on Asia and Europe before the US stock market opens
    - Morning market update, please
  should_not_trigger:
    - What will analysts want from Nike's earnings next week?
    - When does the farmers' market open on Saturday?
