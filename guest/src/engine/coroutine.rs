//! Runs an `async` procedure one turn at a time.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::error::{Result, refuse};
use crate::wit::{Action, Moment, Reply, Turn};

/// Where the procedure leaves a turn and finds the reply.
pub struct Port {
    now: Cell<Moment>,
    turn: RefCell<Option<Turn>>,
    reply: RefCell<Option<Reply>>,
}

impl Port {
    pub fn now(&self) -> Moment {
        self.now.get()
    }

    pub fn exchange(&self, turn: Turn) -> impl Future<Output = Reply> {
        self.turn.replace(Some(turn));
        // The reply that started the session answers no action.
        self.reply.take();
        poll_fn(|_| self.reply.take().map_or(Poll::Pending, Poll::Ready))
    }
}

pub struct Coroutine<T> {
    port: Rc<Port>,
    /// Ends with the last turn, and with what it borrowed.
    procedure: Pin<Box<dyn Future<Output = (Turn, T)>>>,
    fits: fn(&Reply) -> bool,
}

impl<T> Coroutine<T> {
    pub fn new<F: Future<Output = (Turn, T)> + 'static>(procedure: impl FnOnce(Rc<Port>) -> F) -> Self {
        let now = Cell::new(Moment { unix_ms: 0, utc_offset_seconds: 0 });
        let port = Rc::new(Port { now, turn: RefCell::new(None), reply: RefCell::new(None) });
        Self { procedure: Box::pin(procedure(Rc::clone(&port))), port, fits: replies_to(&Action::Proceed) }
    }

    /// Runs up to the next turn. The last one comes with what the procedure borrowed.
    pub fn resume(&mut self, reply: Reply, now: Moment) -> Result<(Turn, Option<T>)> {
        if !(self.fits)(&reply) && !matches!(reply, Reply::Failed(_)) {
            refuse!(OutOfOrder, "that reply does not fit the last action");
        }
        self.port.now.set(now);
        self.port.reply.replace(Some(reply));
        match (self.procedure.as_mut().poll(&mut Context::from_waker(Waker::noop())), self.port.turn.take()) {
            (Poll::Ready((turn, borrowed)), _) => Ok((turn, Some(borrowed))),
            (Poll::Pending, Some(turn)) => {
                self.fits = replies_to(&turn.action);
                Ok((turn, None))
            }
            (Poll::Pending, None) => refuse!(OutOfOrder, "the session waits for nothing"),
        }
    }
}

fn replies_to(action: &Action) -> fn(&Reply) -> bool {
    use {Action::*, Reply::*};
    match action {
        Proceed | Archive(_) | Write(_) | Apply(_) | Discard(_) | Restore(_) | Retain(_) | Rule(_) | NoteLimit(_) => {
            |reply| matches!(reply, Done)
        }
        Prepare(_) => |reply| matches!(reply, Done | Interrupted),
        Start(_) => |reply| matches!(reply, Done | LaunchFailed(_)),
        Wait(Some(_)) => |reply| matches!(reply, Done | Ended(_) | Interrupted),
        Wait(None) => |reply| matches!(reply, Ended(_) | Interrupted),
        Inspect(_) => |reply| matches!(reply, Ended(_) | Dead | Unknown),
        Audit => |reply| matches!(reply, Audited(_)),
        Outlook => |reply| matches!(reply, Foreseen(_)),
        Read(_) => |reply| matches!(reply, Content(_) | Unknown),
        Find(_) => |reply| matches!(reply, Found(_)),
        Log(_) => |reply| matches!(reply, Logged(_)),
        Snapshot(_) => |reply| matches!(reply, Captured(_)),
        Compare(_) => |reply| matches!(reply, Compared(_) | Unknown),
        Diff(_) => |reply| matches!(reply, Diffed(_)),
        Branches(_) => |reply| matches!(reply, Listed(_)),
        Resolve(_) => |reply| matches!(reply, Resolved(_) | Unknown),
        MergeBase(_) => |reply| matches!(reply, Located(_) | Unknown),
        Transplant(_) => |reply| matches!(reply, Located(_) | Conflicted(_)),
        Keep(_) | Commit(_) => |reply| matches!(reply, Located(_)),
        Finish(_) => |_| false,
    }
}
