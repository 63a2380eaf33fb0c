# A research assistant. It searches the files in library/, and the web only if you add a search engine.

models:
  main: "${PILOTHOUSE_MODEL:-local:}"

knowledge:
  library:
    sources: ["${RESEARCH_FOLDER:-library}"]
    embedder: "${RESEARCH_EMBEDDER:-}"

# To search the web too, take the marks off these lines, and add "web" to the sources below.
# toolsets:
#   web: {kind: web_search, engine: searxng, base_url: "http://localhost:8888"}

agents:
  research:
    kind: research
    model: main                      # "planner" and "judge" may name a cheaper one
    sources: [library]
    threshold: 0.6
    queries: 2
    passages: 4
    middleware: [input_guard]

assistants:
  research:
    title: Research
    agent: research
    suggestions:
      - Why did the card outage in March last so long?
      - How did the branch pilot change waiting times?
