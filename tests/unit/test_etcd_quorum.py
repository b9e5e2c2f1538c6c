"""When etcd can spare a member."""

from contextlib import nullcontext

import pytest

from kubehatch.operations.etcd import Etcd, Member
from kubehatch.transport import NotYet


class Observed(Etcd):
    """One letter for each member: H is healthy, D is down, and L is a healthy learner."""

    def __init__(self, states):
        self.states = states

    def members(self):
        return [Member(str(n), f"m{n}", f"10.0.0.{n}", state == "L") for n, state in enumerate(self.states)]

    def is_healthy(self, member):
        return self.states[int(member.id)] != "D"


@pytest.mark.parametrize(
    ("states", "may_restart", "may_leave"),
    [
        ("H", True, False),
        ("HL", True, False),
        ("HH", True, True),
        ("HD", False, False),
        ("HHH", True, True),
        ("DHH", True, True),
        ("HHD", False, False),
        ("HHDL", False, False),
        ("HHHD", False, True),
        ("HHHHD", True, True),
        ("DHHHD", True, True),
        ("HHHDD", False, False),
    ],
)
def test_the_first_member_goes_only_if_the_others_keep_a_quorum(states, may_restart, may_leave):
    for leaving, allowed in ((False, may_restart), (True, may_leave)):
        with nullcontext() if allowed else pytest.raises(NotYet, match="lose its quorum without m0"):
            Observed(states).require_quorum_without("m0", leaving=leaving)


def test_the_members_that_are_down_are_named():
    with pytest.raises(NotYet, match="etcd on m1, m3 is not healthy"):
        Observed("HDHDH").require_healthy()
