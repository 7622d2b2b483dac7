version: "1"
tasks:
  - name: notes-become-a-pdf
    instruction: Make notes.md into a PDF.
    workspace: [evals/files/notes.md]
    graders:
      - {type: tool_used, tool: render_report}
      - {type: file_exists, path: "*.pdf"}
      - {type: artifact-format}
  - name: a-handout-to-print
    instruction: "I need a one-page PDF handout to print: the fire drill is on Friday at 10:00, and we meet in the car park."
    graders:
      - {type: tool_used, tool: render_report, pattern: "10:00"}
      - {type: file_exists, path: "*.pdf"}
      - {type: file_absent, path: "*.html"}
triggers:
  should_trigger:
    - Typeset these findings as a PDF
    - I need a printable PDF of my notes
    - Export this write-up to PDF
  should_not_trigger:
    - Publish a report on Unilever
    - Share these notes as a web page
