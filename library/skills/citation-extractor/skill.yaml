id: citation-extractor
name: Citation Extractor
version: 1.0.0
owners: [knack-maintainers]
category: research/evidence
tags: [deep-research]
permissions: []
input_schema: schemas/input.json
output_schema: schemas/output.json
evals: [output-schema]
disable-model-invocation: true
