# The project that the cluster's measurements and tests serve. Its model is benchmarks.mock.

models:
  main: {name: "openai:mock", base_url: "${MOCK_URL}/v1"}

toolsets:
  ledger: tools.py

agents:
  clerk: {model: main, tools: [ledger]}

assistants:
  clerk: {agent: clerk, mask: false}
