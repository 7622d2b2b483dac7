id: premarket-briefing
name: Premarket Briefing
version: 1.0.0
owners: [knack-maintainers]
category: markets/briefings
tags: [premarket, futures, watchlist]
permissions: [web_search, web_fetch, "bash(python3 *)"]
composes: [report-html]
guards: [figures-from-tools]
triggers:
  examples:
    - What moved in the markets overnight?
    - Give me my morning market briefing
    - What do I need to know before the bell?
    - Where are futures, and what data is out today?
    - Any news on my watchlist ahead of the open? AAPL, XOM and PFE
  not:
    - Prep me for Costco's earnings call
    - Research Siemens for me
    - Brief me on my meetings this morning
