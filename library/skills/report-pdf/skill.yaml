id: report-pdf
name: PDF Document
version: 1.0.0
owners: [knack-maintainers]
category: publishing/print
tags: [pdf, print]
permissions: [render_report]
composes: [report-html]
triggers:
  examples:
    - Export the summary as a PDF
    - Give me a PDF of these findings
    - Convert notes.md to PDF
    - I need a printable handout of this for the board meeting
    - Save that report as a PDF so I can attach it to an email
  not:
    - Publish what you found as a report
    - Write a report on Toyota
    - Extract the tables from this PDF
    - Merge these two PDFs
