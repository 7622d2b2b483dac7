id: company-research
name: Company Research
version: 1.0.0
owners: [knack-maintainers]
category: research/companies
tags: [company, stock, due-diligence]
permissions: [web_search, web_fetch]
composes: [report-html, report-pdf]
guards: [figures-from-tools]
triggers:
  examples:
    - Research Siemens for me
    - Write a report on Toyota
    - Publish a report on Intel
    - Publish a report about Nestlé
    - I need a company profile of Shopify to publish for our sales team
    - How does ASML make money, and who competes with it?
    - Compare the financials of Visa and Mastercard
    - What are the main risks to Boeing's business?
    - Do some due diligence on this supplier before we sign
  not:
    - What should I watch for when Adobe reports earnings on Thursday?
    - What moved in the markets overnight?
    - Turn these meeting notes into a web page
    - Suggest a name for my new company
