//! Reports which kernel has overflowed its stack, and aborts, as Rust does for a thread.
//!
//! On Unix, Rust's handler knows only the guard pages of its own threads. On Windows it reports any overflow.

use std::cell::Cell;
use std::marker::PhantomData;

#[derive(Clone, Copy)]
#[cfg_attr(not(unix), allow(dead_code, reason = "there is no handler to read it"))]
struct Running {
    kernel: *const str,
    stack_bytes: usize,
}

thread_local! {
    static RUNNING: Cell<Option<Running>> = const { Cell::new(None) };
    /// The start of the guard page of the fiber that ran last.
    static LIMIT: Cell<usize> = const { Cell::new(0) };
}

/// Watches the fibers that this thread runs for `kernel`, until it is dropped.
pub struct Watch<'a> {
    kernel: PhantomData<&'a str>,
    #[cfg(unix)]
    _stack: signals::SignalStack,
}

impl<'a> Watch<'a> {
    pub fn new(kernel: &'a str, stack_bytes: usize) -> Self {
        RUNNING.set(Some(Running { kernel, stack_bytes }));
        Self {
            kernel: PhantomData,
            #[cfg(unix)]
            _stack: signals::prepare(),
        }
    }

    pub fn switch_to(&self, limit: usize) {
        LIMIT.set(limit);
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        RUNNING.set(None);
    }
}

#[cfg(unix)]
mod signals {
    use std::ffi::{c_int, c_void};
    use std::io::{Cursor, Write};
    use std::sync::{Once, OnceLock};
    use std::{mem, ptr};

    use super::{LIMIT, RUNNING};

    const SIGNAL: c_int = if cfg!(target_vendor = "apple") { libc::SIGBUS } else { libc::SIGSEGV };
    /// The size of the largest guard page, and of the handler's stack.
    const BYTES: usize = 64 << 10;

    static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

    /// The handler's stack, for a thread that has no alternate signal stack because Rust did not start it.
    pub struct SignalStack(Vec<u8>);

    fn set_signal_stack(memory: &mut Vec<u8>, flags: c_int) {
        let stack =
            libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: flags, ss_size: memory.capacity() };
        // SAFETY: `SignalStack` keeps the memory until it has disabled it.
        unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
    }

    pub fn prepare() -> SignalStack {
        static INSTALLED: Once = Once::new();
        // SAFETY: zeros are a valid `sigaction`, and `handle` has the signature that `SA_SIGINFO` asks for.
        INSTALLED.call_once(|| unsafe {
            let (mut ours, mut previous): (libc::sigaction, _) = mem::zeroed();
            libc::sigaction(SIGNAL, ptr::null(), &mut previous);
            PREVIOUS.get_or_init(|| previous);
            (ours.sa_sigaction, ours.sa_flags) =
                (handle as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
            libc::sigaction(SIGNAL, &ours, ptr::null_mut());
        });
        let mut current = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: 0, ss_size: 0 };
        // SAFETY: with a null first argument, the call only fills `current`.
        unsafe { libc::sigaltstack(ptr::null(), &mut current) };
        let mut memory = Vec::new();
        if current.ss_flags & libc::SS_DISABLE != 0 {
            memory.reserve(BYTES);
            set_signal_stack(&mut memory, 0);
        }
        SignalStack(memory)
    }

    impl Drop for SignalStack {
        fn drop(&mut self) {
            if self.0.capacity() > 0 {
                set_signal_stack(&mut self.0, libc::SS_DISABLE);
            }
        }
    }

    /// The signal handler. To be async-signal-safe, it allocates nothing and takes no lock.
    unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        // SAFETY: the system passes a valid `info`, and a `Watch` keeps its kernel's name alive. An earlier handler has
        // the signature that its flags say.
        unsafe {
            let is_in_guard = (*info).si_addr().addr().wrapping_sub(LIMIT.get()) < BYTES;
            if let Some(running) = RUNNING.get().filter(|_| is_in_guard) {
                let (kernel, mebibytes, mut line) =
                    (&*running.kernel, running.stack_bytes >> 20, Cursor::new([0; 512]));
                _ = writeln!(
                    line,
                    "\nmarshal: kernel `{kernel:.100}` has overflowed its stack of {mebibytes} MiB"
                );
                libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize);
                libc::abort();
            }
            let previous = PREVIOUS.get().expect("it is set before the handler is");
            match previous.sa_sigaction {
                // The raised signal is blocked until this handler returns, and then has its earlier effect.
                libc::SIG_DFL | libc::SIG_IGN => {
                    _ = (libc::sigaction(signal, previous, ptr::null_mut()), libc::raise(signal))
                }
                handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                    mem::transmute::<usize, unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(
                        handler,
                    )(signal, info, context)
                }
                handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
            }
        }
    }
}
