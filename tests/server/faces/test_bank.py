async def test_asking_the_bank_for_a_person_reaches_the_staff(bank):
    turn = await bank.ada.post("/v1/assistants/bank/messages", {"text": "I want to talk to a human agent"})
    assert turn["handed_off"]
    assert [it["conversation"]["id"] for it in (await bank.approver.get("/v1/handoffs"))["items"]] == [
        turn["conversation"]
    ]
