version: "1"
tasks:
  - name: notes-become-a-page
    instruction: Publish notes.md as a report.
    workspace: [evals/files/notes.md]
    graders:
      - {type: tool_used, tool: render_report}
      - {type: contains, path: "*.html", text: "1,515"}
      - {type: file_absent, path: "*.pdf"}
      - {type: artifact-format}
      - {type: citation-quality}
  - name: figures-from-the-request
    instruction: "Make a short report for the team: we shipped 14 releases in May, and 2 were rolled back."
    graders:
      - {type: regex, path: "*.html", pattern: '14 releases|>14<'}
      - {type: artifact-format}
triggers:
  should_trigger:
    - Turn my findings into a page that I can share
    - Publish these notes as an HTML report
    - Produce a polished write-up of this Markdown file
  should_not_trigger:
    - Give me these notes as a PDF to print
    - Why does my website's login form reload?
