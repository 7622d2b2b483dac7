id: deep-research
version: 1.0.0
description: Researches a question and writes a report in which code has checked every citation.

inputs:
  - {id: question, type: string, required: true}
  - {id: format, type: string, enum: [html, md, pdf], default: html}
  - {id: questions, type: integer, default: 4, description: The most sub-questions.}
  - {id: sources, type: integer, default: 6, description: The most sources read in a round.}
  - {id: rounds, type: integer, default: 2, description: "The most rounds of searching, up to 5."}
  - {id: characters, type: integer, default: 24000, description: How much of each source is read.}

presets:
  quick: {questions: 2, sources: 3, rounds: 1, characters: 12000}
  standard: {}
  deep: {questions: 8, sources: 12, rounds: 4, characters: 40000}

budget: {tokens: 3000000}

steps:
  - id: plan
    type: agent
    uses: research-planner@1.0.0
    input: {question: "{{inputs.question}}", max_questions: "{{inputs.questions}}"}
    retries: 1

  # Each round takes up the questions that the one before left open.
  - id: open
    type: transform
    output: >-
      {{ cel.bind(all, steps.plan.output.questions, all.slice(0, math.least(size(all), inputs.questions)))
           .filter(q, round == 1 || previous.coverage.output.gaps.exists(gap, gap.id == q.id)) }}

  - id: search
    type: tool
    tool: web_search
    for_each: steps.open.output
    input: {query: "{{ round <= size(item.searches) ? item.searches[round - 1] : item.text }}"}
    retries: 2

  - id: known
    type: transform
    needs: [open]
    output: "{{ round == 1 ? {'tried': [], 'sources': [], 'claims': [], 'conflicts': []} : previous.evidence.output }}"

  - id: found
    type: transform
    output: >-
      {{ cel.bind(all, steps.search.output.flatten().filter(r, !(r.url in steps.known.output.tried)),
           all.map(r, r.url).distinct().map(url, all.filter(r, r.url == url)[0])) }}

  - id: rank
    type: agent
    uses: source-ranker@1.0.0
    if: size(steps.found.output) > 0
    input: {questions: "{{steps.open.output}}", results: "{{steps.found.output}}", max_sources: "{{inputs.sources}}"}
    retries: 1

  # Only what a search returned is read, whatever the ranker says.
  - id: chosen
    type: transform
    output: >-
      {{ steps.rank.output == null ? [] : cel.bind(urls,
           steps.rank.output.sources.map(s, s.url).distinct().filter(url, steps.found.output.exists(r, r.url == url)),
           urls.slice(0, math.least(size(urls), inputs.sources))) }}

  - id: read
    type: tool
    tool: web_fetch
    for_each: steps.chosen.output
    input: {url: "{{item}}"}
    optional: true

  - id: pages
    type: transform
    output: >-
      {{ steps.read.output.filter(page, page != null).map(page, {'url': page.url, 'title': page.title,
           'text': page.markdown.substring(0, math.least(size(page.markdown), inputs.characters))}) }}

  - id: extract
    type: agent
    uses: citation-extractor@1.0.0
    for_each: steps.pages.output
    input:
      questions: "{{ steps.open.output.map(q, {'id': q.id, 'text': q.text}) }}"
      known: "{{ steps.known.output.claims.map(claim, claim.text) }}"
      source: "{{item}}"
    retries: 1

  - id: evidence
    type: transform
    output:
      tried: "{{ steps.known.output.tried + steps.chosen.output }}"
      sources: "{{ steps.known.output.sources + steps.pages.output }}"
      claims: "{{ steps.known.output.claims + steps.extract.output.map(found, found.claims).flatten() }}"
      conflicts: "{{ steps.known.output.conflicts + steps.extract.output.map(found, found.conflicts).flatten() }}"

  - id: coverage
    type: verifier
    check: citations
    input:
      claims: "{{steps.evidence.output.claims}}"
      sources: "{{steps.evidence.output.sources}}"
      questions: "{{ steps.plan.output.questions.slice(0, math.least(size(steps.plan.output.questions), inputs.questions)) }}"
    optional: true # what stays open is listed in the report
    loop: {to: open, while: size(steps.coverage.output.gaps) > 0 && round < inputs.rounds, max: 5}

  - id: synthesize
    type: agent
    uses: report-synthesizer@1.0.0
    if: size(steps.coverage.output.supported) > 0
    input:
      question: "{{inputs.question}}"
      questions: "{{ steps.plan.output.questions.map(q, {'id': q.id, 'text': q.text}) }}"
      claims: "{{steps.coverage.output.supported}}"
      conflicts: "{{steps.evidence.output.conflicts}}"
    retries: 1

  - id: verify
    type: verifier
    check: report
    input:
      report: "{{ steps.synthesize.output == null ? {'title': 'No evidence found: ' + inputs.question} : steps.synthesize.output }}"
      claims: "{{steps.coverage.output.supported}}"
      gaps: "{{steps.coverage.output.gaps}}"
    optional: true # what stays unsupported is marked in the report

  - id: export
    type: artifact
    path: report.{{inputs.format}}
    content: "{{steps.verify.output.markdown}}"

outputs:
  report: "{{steps.export.output.path}}"
  verified_claims: "{{ size(steps.coverage.output.supported) }}"
  rejected_claims: "{{ size(steps.coverage.output.unsupported) }}"
  unsupported_statements: "{{steps.verify.output.findings}}"
  open_questions: "{{ steps.coverage.output.gaps.map(gap, gap.text) }}"
