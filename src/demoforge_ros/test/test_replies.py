import warnings

from demoforge_ros.node.replies import ReplyResender


class Undiscovered:
    """A service whose first replies end as rclpy's do when the client is not known yet."""

    def __init__(self, failures):
        self.failures, self.sent = failures, []

    def send_response(self, reply, header):
        self.failures -= 1
        if self.failures < 0:
            self.sent.append((reply, header))
        else:
            text = "failed to send response (timeout): client will not receive response"
            warnings.warn(text, RuntimeWarning, stacklevel=1)


def answered(failures):
    replies, service = ReplyResender(), Undiscovered(failures)
    replies.watch(service)
    service.send_response("engaged", "client")
    for _ in range(100):
        replies.send_again()
    return service


def test_a_dropped_reply_arrives_once():
    assert answered(0).sent == answered(3).sent == [("engaged", "client")]


def test_a_client_that_never_appears_is_given_up():
    service = answered(50)
    assert (service.sent, service.failures) == ([], 40)
