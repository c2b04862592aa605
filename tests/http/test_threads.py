import weakref
from threading import Event, get_ident
from time import sleep

from pagewalk.http.threads import in_thread


def test_work_that_hangs_holds_up_no_other():
    release = Event()
    hung = [in_thread(release.wait) for _ in range(40)]
    assert in_thread(get_ident).result(10) != get_ident()
    release.set()
    assert all(each.result(10) for each in hung)


def test_an_idle_thread_keeps_no_reply():
    reply = weakref.ref(in_thread(Event).result(10))
    for _ in range(1000):
        sleep(0.01 if reply() else 0)
    assert reply() is None
