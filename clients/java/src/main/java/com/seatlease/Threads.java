package com.seatlease;

import java.util.Arrays;

/** Makes the library's threads. They are all daemons, so that none keeps the JVM alive. */
final class Threads {
    private Threads() { }

    static Thread daemon(ThreadGroup group, String job, Runnable work) {
        Thread thread = new Thread(group, work, "seatlease-" + job, 0, false);
        thread.setDaemon(true);
        return thread;
    }

    static Thread start(String job, Runnable work) {
        Thread thread = daemon(null, job, work);
        thread.start();
        return thread;
    }

    /** It goes by name, because the application's own code, such as a ProxySelector, may have started threads in the group too. */
    static void interruptInOwnGroup(String namePrefix) {
        Thread[] threads = new Thread[Thread.activeCount() + 8];
        int count = Thread.enumerate(threads);
        Arrays.stream(threads, 0, count).filter(thread -> thread.getName().startsWith(namePrefix)).forEach(Thread::interrupt);
    }

    /** Returns a group that goes away with its last thread, as every group does from Java 19 on. */
    @SuppressWarnings("removal")
    static ThreadGroup temporaryGroup() {
        ThreadGroup group = new ThreadGroup("seatlease");
        if (Runtime.version().feature() < 19) {
            group.setDaemon(true);
        }
        return group;
    }
}
