(ns muster.worker
  "A JVM that serves one project after another. It starts on the classpath of the first; each later one
  gets an isolated classloader."
  (:require [clojure.string :as string]
            [muster.channel :as channel]
            [muster.loader :as loader]
            [muster.suite :as suite])
  (:import (java.io BufferedReader BufferedWriter FileDescriptor FileInputStream FileOutputStream
                    InputStreamReader OutputStreamWriter)
           (java.util.concurrent.atomic AtomicInteger)))

(defn- socket
  "Java has no public way to a descriptor that it inherited."
  ^FileDescriptor []
  (let [descriptor (FileDescriptor.)]
    (doto (.getDeclaredField FileDescriptor "fd")
      (.setAccessible true)
      (.setInt descriptor (Integer/parseInt (System/getenv "MUSTER_FD"))))
    descriptor))

(defn- open [classpath]
  (System/setProperty "java.class.path" (string/join ":" classpath))
  (doto (loader/isolated classpath)
    (loader/call "clojure.core/load" "/muster/suite")))

(defn -main []
  (let [descriptor (socket)
        in (BufferedReader. (InputStreamReader. (FileInputStream. descriptor) "UTF-8"))
        out (BufferedWriter. (OutputStreamWriter. (FileOutputStream. descriptor) "UTF-8"))
        channel (object-array [out (AtomicInteger.)])
        project (atom nil)]
    ;; A request is EDN inside a JSON string, which reads as a Clojure string too. Any other line ends the worker.
    (loop []
      (let [line (.readLine in)]
        (when (some-> line (string/starts-with? "\""))
          (let [text (read-string line)
                request (read-string text)]
            (if (= :open (:type request))
              (reset! project (open (:classpath request)))
              (do (if @project
                    (loader/call @project "muster.suite/answer" channel text)
                    (suite/answer channel text))
                  (channel/tell channel {:type :done}))))
          (recur))))
    (channel/tell channel {:type :done})
    (System/exit 0)))
