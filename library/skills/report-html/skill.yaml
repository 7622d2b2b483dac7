id: report-html
name: HTML Report
version: 1.0.0
owners: [knack-maintainers]
category: publishing/reports
tags: [report, html]
permissions: [render_report, write_file, edit_file]
triggers:
  examples:
    - Turn these meeting notes into a web page
    - Publish what you found as a report
    - Make an HTML report from results.md
    - Write this up so that I can share it with the team
    - Format the analysis as a page that opens in a browser
  not:
    - Publish a report on Intel
    - Export the summary as a PDF
    - Build a landing page with a sign-up form
    - Why does my HTML table overflow on mobile?
    - Report a bug in the login form
