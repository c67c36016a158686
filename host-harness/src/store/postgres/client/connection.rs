//! One blocking connection that opens on first use, and again after it is lost.
//!
//! It drives the asynchronous client itself, since the blocking one cannot put a limit on a server
//! that accepts a request and never answers.

use std::cell::{Cell, RefCell};
use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{iter, thread};

use tokio::runtime::{self, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::schema;
use super::target::Target;
use crate::error::Error;
use crate::error::StoreError;
use crate::store::postgres::Address;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_PAUSE_MIN: Duration = Duration::from_millis(10);
const RETRY_PAUSE_MAX: Duration = Duration::from_secs(1);

/// Whatever the server's defaults are, a commit is durable and a statement sees the latest one.
/// The keepalives end the session of a machine that vanished, and so its claims, in about a minute.
const SESSION_SETTINGS: &str = "
    set default_transaction_isolation = 'read committed';
    set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3;
    select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'";
const TRY_CLAIM: &str = "select pg_try_advisory_lock($1)";

pub type Parameters<'a> = [(&'a (dyn ToSql + Sync), Type)];

pub struct Connection {
    pub address: Address,
    target: Target,
    interrupt: Arc<AtomicBool>,
    link: RefCell<Option<Link>>,
    /// Only a server that has answered before is worth waiting for.
    has_answered: Cell<bool>,
    claims: RefCell<Vec<i64>>,
}

impl Connection {
    pub fn new(address: &Address, interrupt: Arc<AtomicBool>) -> crate::error::Result<Self> {
        Ok(Self {
            target: Target::of(address)?,
            address: address.clone(),
            interrupt,
            link: RefCell::default(),
            has_answered: Cell::default(),
            claims: RefCell::default(),
        })
    }

    /// The statement is sent again if its answer is lost, so it must be safe to repeat.
    pub fn query(&self, statement: &str, parameters: &Parameters) -> crate::error::Result<Vec<Row>> {
        let mut first_failure = None;
        loop {
            let failure = match self.query_once(statement, parameters) {
                Ok(rows) => return Ok(rows),
                Err(failure) => failure,
            };
            self.link.take();
            // There is always one more try, since an idle connection may have died long ago.
            let waited = first_failure.as_ref().map(Instant::elapsed);
            let is_patient = waited
                .is_none_or(|waited| waited < self.target.reconnect_timeout && !self.interrupt.load(Ordering::Relaxed));
            if !(is_patient && failure.may_pass() && self.has_answered.get()) {
                return Err(failure.at(&self.address));
            }
            first_failure.get_or_insert_with(Instant::now);
            thread::sleep((waited.unwrap_or_default() / 4).clamp(RETRY_PAUSE_MIN, RETRY_PAUSE_MAX));
        }
    }

    fn query_once(&self, statement: &str, parameters: &Parameters) -> Result<Vec<Row>, Failure> {
        let mut link = self.link.borrow_mut();
        let link = match &mut *link {
            Some(link) => link,
            closed => closed.insert(self.connect()?),
        };
        link.query(statement, parameters)
    }

    fn connect(&self) -> Result<Link, Failure> {
        let link = Link::open(&self.target)?;
        schema::require(&link)?;
        self.has_answered.set(true);
        for key in self.claims.borrow().iter() {
            // Another runner may have it by now. Appends are ordered without it.
            link.query(TRY_CLAIM, &[(key, Type::INT8)])?;
        }
        Ok(link)
    }

    /// Tells other runners that this one is at work. `None` if another has said so.
    pub fn claim(&self, key: i64) -> crate::error::Result<Option<Claim<'_>>> {
        let is_granted = self.query(TRY_CLAIM, &[(&key, Type::INT8)])?.iter().any(|row| row.get(0));
        Ok(is_granted.then(|| {
            self.claims.borrow_mut().push(key);
            Claim { connection: self, key }
        }))
    }
}

/// An advisory lock, held until it is dropped.
pub struct Claim<'a> {
    connection: &'a Connection,
    key: i64,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.connection.claims.borrow_mut().retain(|key| *key != self.key);
        // Closing the connection releases it too.
        let fails = |link: &mut Link| link.query("select pg_advisory_unlock($1)", &[(&self.key, Type::INT8)]).is_err();
        self.connection.link.borrow_mut().take_if(fails);
    }
}

/// One session on the server.
pub struct Link {
    client: Client,
    runtime: Runtime,
}

impl Link {
    pub fn open(target: &Target) -> Result<Self, Failure> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::Runtime)?;
        let (client, traffic) =
            match within(&runtime, target.connect_timeout, target.config.connect(target.tls.clone())) {
                Ok(connected) => connected,
                Err(failure) => {
                    // Dropping it would wait for a name lookup that hangs.
                    runtime.shutdown_background();
                    return Err(failure);
                }
            };
        runtime.spawn(traffic);
        let link = Self { client, runtime };
        link.script(SESSION_SETTINGS).map(|()| link)
    }

    pub fn query(&self, statement: &str, parameters: &Parameters) -> Result<Vec<Row>, Failure> {
        within(&self.runtime, ANSWER_TIMEOUT, self.client.query_typed(statement, parameters))
    }

    pub fn script(&self, statements: &str) -> Result<(), Failure> {
        within(&self.runtime, ANSWER_TIMEOUT, self.client.batch_execute(statements))
    }
}

fn within<T>(
    runtime: &Runtime,
    limit: Duration,
    request: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Failure> {
    let answer = runtime.block_on(async { tokio::time::timeout(limit, request).await });
    answer.map_err(|_| Failure::Silence(limit))?.map_err(Failure::Client)
}

pub enum Failure {
    Client(tokio_postgres::Error),
    Silence(Duration),
    Runtime(std::io::Error),
    /// The version that the server has.
    Schema(u32),
}

impl Failure {
    pub fn code(&self) -> Option<&SqlState> {
        if let Self::Client(error) = self { error.code() } else { None }
    }

    /// Whether a restart, a failover or the network could be the cause.
    fn may_pass(&self) -> bool {
        let passing = [
            SqlState::ADMIN_SHUTDOWN,
            SqlState::CRASH_SHUTDOWN,
            SqlState::CANNOT_CONNECT_NOW,
            SqlState::IDLE_SESSION_TIMEOUT,
            SqlState::TOO_MANY_CONNECTIONS,
            SqlState::READ_ONLY_SQL_TRANSACTION,
        ];
        match self.code() {
            Some(code) => passing.contains(code) || code.code().starts_with("08"),
            None => matches!(self, Self::Client(_) | Self::Silence(_)),
        }
    }

    pub fn at(self, address: &Address) -> Error {
        let server = address.to_string();
        let reason = match self {
            Self::Schema(found) => return StoreError::Schema { server, found, needed: schema::VERSION }.into(),
            Self::Silence(limit) => format!("it did not answer within {}", humantime::format_duration(limit)),
            Self::Runtime(error) => error.to_string(),
            Self::Client(error) => match error.as_db_error() {
                Some(said) => said.message().to_owned(),
                None => iter::successors(error.source(), |cause| (*cause).source())
                    .fold(error.to_string(), |text, cause| format!("{text}: {cause}")),
            },
        };
        StoreError::Unavailable { server, reason }.into()
    }
}
