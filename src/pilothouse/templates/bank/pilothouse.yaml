# A bank's support desk. After a change: pilothouse config check

project:
  default_user: ada                  # for the command. Remove it before you connect real customers.
  roles: tools:ROLES
  monitors: tools:MONITORS
  adopt: {support: finance}          # refunds that were left waiting when this project was an agent.py

models:
  main: "${PILOTHOUSE_MODEL:-local:}"

knowledge:
  bank-faq:
    sources: [faq.csv]

toolsets:
  bank: tools.py
  faq:
    kind: knowledge
    base: bank-faq
    tool: search_knowledge
    description: "Look up the bank's FAQ: ATM limit, fees, opening hours, cards, interest, policies."
    k: 2

x-staff: &staff
  model: main
  budget:
    - {model_calls: 15, tokens: 200000}
    - {per: user, period: day, model_calls: 500, top_up: finance}
  middleware: &guards
    - input_guard
    - mask_pii
    - kind: permissions
      roles:
        "*": [search_knowledge, ask_user, hand_off]
        signed_in: ["*"]
    - {kind: grounded, arguments: [order_id]}
    - kind: last_resort
      provider: local                # a model that you name fails with its own reason
      text: |-
        No model is available, so I can answer only routine questions, such as about your balance, orders or fees.
        当前没有可用的模型，只能回答余额、订单、手续费等常见问题。
        To add one (添加模型): pip install "pilothouse[local]", or set PILOTHOUSE_MODEL=openai:NAME and its key.

agents:
  desk:                              # answers routine requests with no model
    kind: intents
    <<: !include intents.yaml
    fallback: router
    middleware: *guards

  router:
    kind: router
    specialists: [support, finance]
    choose: tools:first_to_answer
    descriptions:
      support: Accounts, orders, cards and general questions.
      finance: Refunds.

  support:
    <<: *staff
    instructions: You are a bank's support assistant. Use the tools to look things up. Be brief and polite.
    tools:
      - search_user
      - search_orders
      - get_order_detail
      - check_balance
      - search_transactions
      - reset_password
      - transfer_to_human
      - faq
      - ask_user
      - hand_off

  finance:                           # the only agent whose model can ask for a refund
    <<: *staff
    instructions: You are a bank's support assistant for refunds. Use the tools to look things up. Be brief and polite.
    tools: [bank, faq, ask_user, hand_off]

scenes:
  bank:
    title: All services
    agent: desk
    toolsets: [faq, bank.search_user, bank.transfer_to_human]
  bank/accounts:
    title: Accounts and cards
    description: Balance, transactions, passwords, cards and fees. 余额、交易、密码、银行卡和手续费。
    toolsets: [bank.check_balance, bank.search_transactions, bank.reset_password]
  bank/orders:
    title: Orders and refunds
    description: Orders, deliveries and refunds. 订单、发货和退款。
    toolsets: [bank.search_orders, bank.get_order_detail, bank.submit_refund]

assistants:
  bank:
    title: Bank support
    scene: bank
    greeting: Hello. Ask me about your balance, transactions, orders or refunds. 您好，请问有什么可以帮您？
    suggestions: ["What is my balance?", List my orders, Please refund order 1002, 银行卡丢了怎么办？]
    upload: true
    deep_search: true
    handoff: true
