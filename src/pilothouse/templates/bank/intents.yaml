# The routine requests, answered with no model. Each entry holds the settings of a `pilothouse.agents.intents.Intent`.
# A fixed reply says what faq.csv says: change both together.

intents:
  - name: greeting
    examples: [Hello, Hi, Hey there, Good morning, "What can you do?", Help, 你好, 您好, 在吗, 早上好, 你能做什么]
    reply:
      en: Hello. I can show your balance, transactions and orders, request a refund, or answer questions about the bank.
      zh: 您好。我可以查询余额、交易和订单，申请退款，也可以解答业务问题。

  - name: thanks
    examples: [Thanks, Thank you, "Thanks, that is all", Thank you very much, Goodbye, Bye, 谢谢, 好的，谢谢, 多谢, 非常感谢, 再见]
    reply: {en: You are welcome., zh: 不客气。}

  - name: balance
    keywords: [balance, account balance, 余额, 账户余额, 卡里余额, 银行卡余额]
    examples:
      - What is my balance?
      - How much money do I have?
      - How much is in my account?
      - How much have I got left?
      - Check my account balance
      - What are my available funds?
      - 我的余额是多少？
      - 我账户里还有多少钱？
      - 卡里还剩多少钱
      - 帮我查一下账户余额
      - 我还有多少钱
      - 账上还剩多少余额
    tool: check_balance
    reply: {en: "Your balance is {balance} {currency}.", zh: "您的余额是 {balance} {currency}。"}
    failure: &sign_in
      en: I cannot reach your account. Please sign in, or try again later.
      zh: 无法访问您的账户，请先登录，或稍后再试。

  - name: transactions
    keywords: [transactions, recent transactions, statement, 交易记录, 交易明细, 流水, 账单, 消费记录, 明细]
    examples:
      - Show my recent transactions
      - What are my latest payments?
      - What have I spent lately?
      - Let me see my statement
      - List the last transactions on my account
      - Show my account activity
      - 查一下最近的交易记录
      - 我最近的消费有哪些
      - 看看我的账单明细
      - 最近的流水
      - 我最近花了哪些钱
      - 最近有哪些交易
    tool: search_transactions
    reply: {en: "Your latest transactions:\n{result}", zh: "您最近的交易：\n{result}"}
    row: "{date}  {description}  {amount}"
    empty: {en: You have no transactions., zh: 您还没有交易记录。}
    failure: *sign_in

  - name: orders
    keywords: [orders, 订单, 订单列表]
    examples:
      - List my orders
      - What have I ordered?
      - Show all my recent orders
      - Which orders do I have?
      - What is in my order history?
      - 我有哪些订单
      - 查看我的所有订单
      - 我最近买了什么
      - 列出我最近的订单
    tool: search_orders
    reply: {en: "Your orders:\n{result}", zh: "您的订单：\n{result}"}
    row: "{order_id}  {item}  {total}  {status}"
    empty: {en: You have no orders., zh: 您还没有订单。}
    failure: *sign_in

  - name: order_status
    examples:
      - Where is my order?
      - What is the status of order 1001?
      - Has order 1001 shipped?
      - Track my order
      - Show the details of order 1001
      - 我的订单到哪了
      - 订单3001是什么状态
      - 订单3002发货了吗
      - 查一下订单3001的详情
    tool: get_order_detail
    arguments: &order
      order_id:
        pattern: '(?:^|[^\d$¥.])(\d{4,12})\b'
        ask: {en: "What is the order number?", zh: 请问订单号是多少？}
    reply:
      en: "Order {order_id} ({item}, {total} {currency}): {status}."
      zh: "订单 {order_id}（{item}，{total} {currency}）：{status}。"

  - name: refund
    patterns: ['refund (?:for |of )?(?:my )?order #?\d+', '订单号? ?\d+ ?(?:申请)?退款', '退款?订单 ?\d+']
    examples:
      - Please refund order 1002
      - I want a refund
      - Refund my order
      - I would like my money back for order 1002
      - Can I get a refund for order 1003?
      - 我要退款
      - 请给订单3001退款
      - 帮我申请退款
      - 把订单3002退了
      - 我想退掉这个订单
    tool: submit_refund
    arguments: *order
    reply:
      en: "Order {order_id} is refunded: {amount} {currency} is back in your account."
      zh: "订单 {order_id} 已退款，{amount} {currency} 已退回您的账户。"

  - name: reset_password
    examples:
      - I forgot my password
      - Reset my password
      - I can't remember my password
      - I need a new password
      - 我忘记密码了
      - 帮我重置密码
      - 登录密码忘了怎么办
      - 密码想不起来了
    tool: reset_password
    reply: {en: A reset link is requested for your email address., zh: 已申请重置链接，将发往您的邮箱。}

  - name: human
    keywords: [human, 人工, 人工客服, 转人工]
    examples:
      - I want to talk to a human
      - Let me speak to a real person
      - Transfer me to an agent
      - Can I talk to your staff?
      - 转人工客服
      - 我要找人工
      - 帮我转接工作人员
      - 我想和真人说话
    tool: transfer_to_human
    arguments: {reason: {pattern: .+}}
    reply: {en: "You are in the queue for our staff, with ticket {ticket}.", zh: "已为您排队转人工，工单号 {ticket}。"}

  - name: atm_limit
    examples:
      - What is the ATM limit?
      - What is the daily ATM cash withdrawal limit?
      - How much cash can I withdraw in a day?
      - What is the most I can take out of a cash machine?
      - 每天取款限额是多少？
      - 一天最多能取多少钱
      - ATM取现有限额吗
      - 取款机每日取款上限
    reply: {en: You can withdraw up to 500 USD a day at an ATM., zh: 每天最多可在自动取款机取款 3000 元。}

  - name: fees
    keywords: [fees, 手续费, 收费标准]
    examples:
      - What fees do you charge?
      - Is there a monthly fee?
      - How much does the account cost?
      - Do I pay to use another bank's ATM?
      - 有哪些手续费？
      - 账户收月费吗
      - 跨行取款手续费是多少
      - 你们怎么收费
    reply:
      en: The account has no monthly fee. Using an ATM of another bank costs 2 USD.
      zh: 账户不收月费，跨行取款每笔手续费 4 元。

  - name: refund_policy
    keywords: [refund policy, 退款政策, 退款规则]
    examples:
      - How long does a refund take?
      - What is the refund policy?
      - How do refunds work?
      - When will my refund arrive?
      - 退款多久到账？
      - 退款需要几天
      - 退款的规则是什么
      - 退款什么时候能到
    reply:
      en: Staff review every refund. Once approved, it reaches your account at once.
      zh: 每笔退款都由工作人员审核，批准后立即到账。

  - name: card_delivery
    examples:
      - How long does a new card take to arrive?
      - When will I get my new card?
      - How many days does card delivery take?
      - 新卡多久寄到？
      - 新卡几天能收到
      - 我的新卡什么时候到
    reply: {en: A new card arrives within 7 days., zh: 新卡会在 7 天内寄到。}

  - name: lost_card
    keywords: [lost card, stolen card, 挂失, 银行卡挂失]
    examples:
      - What if my card is lost or stolen?
      - I lost my card
      - My card was stolen
      - I can't find my bank card
      - Someone took my wallet with my card in it
      - How do I freeze my card?
      - 银行卡丢了，怎么挂失？
      - 我的卡丢了
      - 我的银行卡被偷了
      - 卡找不到了怎么办
      - 银行卡不见了
      - 怎么冻结银行卡
    reply:
      en: Freeze the card in the app, then ask our staff for a replacement.
      zh: 请先在手机银行冻结卡片，再联系工作人员补办。

  - name: hours
    keywords: [hours, opening hours, 营业时间]
    examples:
      - What are the opening hours?
      - When is a branch open?
      - What time do you close?
      - Are you open on weekends?
      - 网点的营业时间是几点？
      - 你们几点开门
      - 银行几点下班
      - 周末营业吗
      - 网点几点关门
    reply:
      en: Branches open from 9:00 to 17:00, Monday to Friday.
      zh: 网点周一至周五 9:00 至 17:00 营业。

  - name: transfer_abroad
    examples:
      - How do I send an international transfer?
      - Can I send money abroad?
      - What does an overseas transfer cost?
      - How long does an international transfer take?
      - 怎么向境外汇款？
      - 可以往国外转账吗
      - 跨境汇款手续费是多少
      - 国际汇款几天到账
    reply:
      en: Send an international transfer from the app. It costs 15 USD and takes up to 3 working days.
      zh: 请在手机银行办理境外汇款，每笔手续费 100 元，3 个工作日内到账。

  - name: interest
    keywords: [interest rate, 利率, 存款利率]
    examples:
      - What interest rate do savings earn?
      - How much interest will I get on my savings?
      - What is the savings rate?
      - 存款利率是多少？
      - 存钱有多少利息
      - 储蓄的年利率
    reply: {en: "Savings earn 2.1% a year, paid monthly.", zh: 存款年利率为 2.1%，按月付息。}

# Messages that resemble an intent above, but need the agent.
unrelated:
  - My balance is wrong
  - Why is my balance so low?
  - I want to close my account
  - Send money to a friend
  - I do not recognise this transaction
  - Cancel my order
  - Cancel my refund
  - Has order 1002 been refunded?
  - Where is the refund for my order?
  - Is my password secure?
  - I was charged twice
  - Why was I charged this fee?
  - My card was declined
  - I found my card
  - I forgot my PIN
  - Raise my limit
  - What is the interest rate on a loan?
  - 我的余额不对
  - 我要注销账户
  - 帮我给朋友转账
  - 这笔交易不是我的
  - 取消订单
  - 取消退款
  - 订单3002退款了吗
  - 为什么扣了这笔手续费
  - 我的卡找到了
  - 帮我提高限额
  - 贷款利率是多少
