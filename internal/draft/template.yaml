# A suite for `knack eval`. Remove the # from the parts that you fill in.
version: "1"

# tasks:
#   - name: typical-request
#     instruction: A request, as a user would type it.
#     workspace: [evals/files/input.csv]   # files that the agent starts with
#     graders:                             # every check must hold
#       - {type: contains, text: words that a right answer has}
#       - {type: file_exists, path: "*.html"}
#       - {type: tool_not_used, tool: bash}
#       - {type: assertion, text: A fact that is true only if the skill was followed.}
#   - name: hard-request
#     turns: [A request in which one of the rules matters., A follow-up.]
#     graders:
#       - {type: llm_rubric, rubric: "What earns a score of 1, and what of 0."}

# triggers:
#   should_trigger: [A request that needs this skill]
#   should_not_trigger: [A request that shares its words but needs something else]
