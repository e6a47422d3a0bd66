(ns muster.loader
  "Classloaders that share nothing but the JVM: each has a copy of Clojure of its own."
  (:import (java.io File)
           (java.net URL URLClassLoader)))

(defn isolated ^ClassLoader [paths]
  (URLClassLoader. (into-array URL (map #(.toURL (.toURI (File. ^String %))) paths))
                   (.getParent (ClassLoader/getSystemClassLoader))))

(defn call
  "Calls a function of that copy. Only the JVM's own classes mean the same on both sides."
  [^ClassLoader loader function & args]
  (let [thread (Thread/currentThread)
        before (.getContextClassLoader thread)]
    (.setContextClassLoader thread loader)
    (try
      (let [api (.loadClass loader "clojure.java.api.Clojure")
            f (clojure.lang.Reflector/invokeStaticMethod api "var" (object-array [function]))]
        (clojure.lang.Reflector/invokeInstanceMethod f "invoke" (object-array args)))
      (finally (.setContextClassLoader thread before)))))
