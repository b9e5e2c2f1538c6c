"""Labels and taints follow the stack file, and other people's stay."""

from kubehatch.operations.nodes import CONTROL_PLANE_LABEL, correction
from kubehatch.render.documents import merge
from tests.unit.plans import plan

THEIR_TAINT = {"key": "ours", "effect": "NoExecute", "timeAdded": "2027-01-01T00:00:00Z"}
REGISTERED = {"metadata": {"resourceVersion": "7", "labels": {"theirs": "x"}}, "spec": {"taints": [THEIR_TAINT]}}


def worker(**pool):
    return plan(workers={"p": pool}).workers[0]


def corrected(node, found):
    """The Node after the API server has applied the merge patch. It then needs no other."""
    after = merge(found, correction(node, found))
    assert correction(node, after) is None
    return after


LABELLED = worker(labels={"a": "1", "node-role.kubernetes.io/db": ""}, taints=["ours=1:NoSchedule"])


def test_a_new_node_gets_its_labels_its_taints_and_its_pod_subnet():
    after = corrected(LABELLED, REGISTERED)
    assert after["metadata"]["labels"] == {"theirs": "x", "a": "1", "node-role.kubernetes.io/db": ""}
    assert after["spec"]["taints"] == [THEIR_TAINT, {"key": "ours", "value": "1", "effect": "NoSchedule"}]
    assert after["spec"]["podCIDR"] == str(LABELLED.pod_subnet)


def test_what_leaves_the_stack_file_leaves_the_node_and_the_rest_stays():
    after = corrected(worker(), corrected(LABELLED, REGISTERED))
    assert (after["metadata"]["labels"], after["spec"]["taints"]) == ({"theirs": "x"}, [THEIR_TAINT])


def test_a_label_that_was_given_up_may_become_someone_elses():
    after = corrected(worker(), corrected(LABELLED, REGISTERED))
    assert correction(worker(), merge(after, {"metadata": {"labels": {"a": "theirs"}}})) is None


def test_a_label_or_a_taint_that_was_changed_by_hand_is_put_back():
    right = corrected(LABELLED, REGISTERED)
    changed = [THEIR_TAINT, {"key": "ours", "value": "2", "effect": "NoSchedule"}]
    for drift in ({"metadata": {"labels": {"a": "2"}}}, {"spec": {"taints": changed}}):
        assert corrected(LABELLED, merge(right, drift)) == right


def test_the_patch_loses_to_a_write_since_the_read():
    assert correction(LABELLED, REGISTERED)["metadata"]["resourceVersion"] == "7"


def test_a_control_plane_loses_its_taint_with_the_last_worker_and_keeps_its_role():
    tainted = corrected(plan().control_planes[0], REGISTERED)
    assert len(tainted["spec"]["taints"]) == 2
    alone = corrected(plan(workers={}).control_planes[0], tainted)
    assert alone["spec"]["taints"] == [THEIR_TAINT]
    assert CONTROL_PLANE_LABEL in alone["metadata"]["labels"]
