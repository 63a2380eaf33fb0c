# A shop's support agent, for the retail tasks of τ²-bench. RETAIL_DATA names the folder that has them: see README.md.

models:
  main: "${PILOTHOUSE_MODEL:-local:}"

toolsets:
  shop: {kind: python, module: tools.py}

agents:
  clerk:
    model: main
    tools: [shop]
    middleware: ["shop:with_policy"]
    budget: {model_calls: 30, seconds: 1800}

assistants:
  retail:
    title: Retail support
    agent: clerk
    mask: false  # the tasks ask to be told tracking numbers, and every customer is invented
