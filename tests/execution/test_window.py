"""The limit on tasks that are out at once."""

import asyncio

from ray_eval.execution.window import Window


def test_one_that_wants_to_be_alone_waits_for_the_others_and_holds_them_back():
    window, inside, met = Window(), set(), {}

    async def hold(name):
        async with window.slot(0, alone=name == "c"):
            inside.add(name)
            await asyncio.sleep(0.01)
            met.setdefault(name, set()).update(inside)
            inside.remove(name)

    async def hold_all():
        window.resize(4)
        await asyncio.gather(*map(hold, "abcde"))

    asyncio.run(hold_all())
    assert (met["a"], met["c"], met["d"]) == ({"a", "b"}, {"c"}, {"d", "e"})
