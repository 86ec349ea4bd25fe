package com.seatlease;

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
