id: earnings-prep
name: Earnings Preview
version: 1.0.0
owners: [knack-maintainers]
category: markets/earnings
tags: [earnings, consensus, guidance]
permissions: [web_search, web_fetch, "bash(python3 *)"]
composes: [report-html]
guards: [figures-from-tools]
triggers:
  examples:
    - What should I watch for when Adobe reports earnings on Thursday?
    - Prep me for Costco's earnings call
    - What is the Street expecting from Netflix this quarter?
    - Preview next week's Q3 results for JPMorgan
    - Does Micron usually beat estimates?
  not:
    - How does ASML make money, and who competes with it?
    - What moved in the markets overnight?
    - Work out my earnings after tax
