id: plan-execute-reflect
version: 1.0.0
description: Splits a goal into tasks, routes each to a skill, reviews the results, and tries again if they fall short.

inputs:
  - {id: goal, type: string, required: true}

steps:
  - id: plan
    type: agent
    uses: none
    prompt: >-
      List the fewest tasks that would reach the goal. They run at the same time, so each must make sense alone.
      If there is an earlier answer, list only the tasks that supply what it is missing. Do none of them yourself.
    input: {goal: "{{inputs.goal}}", earlier: "{{previous.reflect.output}}"}
    output_schema:
      type: object
      required: [tasks]
      properties: {tasks: {type: array, items: {type: string}, minItems: 1, maxItems: 6}}

  - id: execute
    type: agent
    for_each: steps.plan.output.tasks
    prompt: Do this task.
    input: "{{item}}"

  - id: reflect
    type: agent
    uses: none
    prompt: >-
      Write the best answer to the goal from the results and any earlier answer. Say whether the goal is reached,
      and if it is not, what is missing.
    input: {goal: "{{inputs.goal}}", results: "{{steps.execute.output}}", earlier: "{{previous.reflect.output}}"}
    output_schema:
      type: object
      required: [answer, done, missing]
      properties: {answer: {type: string}, done: {type: boolean}, missing: {type: string}}
    loop: {to: plan, while: "!steps.reflect.output.done", max: 3}

outputs: "{{steps.reflect.output}}"
