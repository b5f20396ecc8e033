//! The library that multiplies: OpenBLAS, or the GEMM that is built in.

pub const BACKEND: &str = if cfg!(feature = "openblas") { "openblas" } else { "embedded" };

#[cfg(feature = "openblas")]
#[allow(unsafe_code, reason = "OpenBLAS is configured through its C functions")]
mod openblas {
    use std::ffi::{c_char, c_int};

    use openblas_src as _;

    // SAFETY: these are the declarations in OpenBLAS's cblas.h, and neither function takes a pointer.
    unsafe extern "C" {
        pub safe fn openblas_set_num_threads(threads: c_int);
        safe fn openblas_get_config() -> *const c_char;
    }

    pub fn configuration() -> String {
        // SAFETY: it points to a static string that ends in a zero.
        unsafe { std::ffi::CStr::from_ptr(openblas_get_config()) }.to_string_lossy().into()
    }
}

/// A task is one thread, so the library must start none of its own. Every thread that multiplies must call this,
/// as an OpenBLAS that is built on OpenMP keeps the setting for each thread.
pub fn use_one_thread() {
    #[cfg(feature = "openblas")]
    {
        use std::cell::Cell;
        use std::sync::Mutex;

        thread_local!(static IS_SET: Cell<bool> = const { Cell::new(false) });
        // The call also frees buffers that all threads share, so two must not make it at once.
        static TURN: Mutex<()> = Mutex::new(());
        if !IS_SET.replace(true) {
            let _turn = TURN.lock();
            openblas::openblas_set_num_threads(1);
        }
    }
}

/// Its name, with the version and the kernel if it tells them.
pub fn library() -> String {
    #[cfg(feature = "openblas")]
    return openblas::configuration();
    #[cfg(not(feature = "openblas"))]
    "matrixmultiply".into()
}
